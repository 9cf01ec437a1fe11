# One trial of a sweep. It reports its score as JSON, and fails if LR is 1.
#   runtender sweep examples/sweep.yaml --param LR=1,0.1,0.01 --param SEED=1..2 --sort-by loss
apiVersion: batch/v1
kind: Job
metadata:
  name: trial
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: busybox:1.36
          command:
            - sh
            - -c
            - |
              echo "item $RUNTENDER_ITEM trains with LR=$LR and SEED=$SEED"
              if [ "$LR" = 1 ]; then echo "the loss is not a number"; exit 1; fi
              awk -v lr="$LR" -v seed="$SEED" 'BEGIN { printf "{\"loss\": %.3f}", lr + seed / 1000 }' > /dev/termination-log
