# Three pods that find each other by name: index 0 serves a file, and the others fetch it.
# The flag adds a headless Service, and RUNTENDER_LEADER, the DNS name of index 0.
#
#   runtender run examples/multi-node.yaml --headless-service
apiVersion: batch/v1
kind: Job
metadata:
  name: multi-node
spec:
  completionMode: Indexed
  completions: 3
  parallelism: 3
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: main
        image: busybox:1.36
        command:
        - sh
        - -ec
        - |
          : "${RUNTENDER_LEADER:?pass --headless-service}"
          cd /tmp
          if [ "$JOB_COMPLETION_INDEX" = 0 ]; then
            echo "greetings from $HOSTNAME" > greeting
            httpd -f -vv -p 8080 2> requests &
            until grep -q url:/done-1 requests && grep -q url:/done-2 requests; do sleep 1; done
            echo "both workers have reported"
          else
            until wget -q "http://$RUNTENDER_LEADER:8080/greeting" 2> /dev/null; do sleep 1; done
            echo "worker $JOB_COMPLETION_INDEX got: $(cat greeting)"
            wget -q "http://$RUNTENDER_LEADER:8080/done-$JOB_COMPLETION_INDEX" 2> /dev/null || true
          fi
