# A Job that fails on its first attempt and succeeds on its second. Each attempt is a new Job.
# What it writes to its termination log becomes the run's output.
#
#   runtender run examples/flaky.yaml --retries 1 --retry-backoff 2s
apiVersion: batch/v1
kind: Job
metadata:
  name: flaky
spec:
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
          echo "attempt $RUNTENDER_ATTEMPT"
          [ "$RUNTENDER_ATTEMPT" -ge 2 ] || exit 3
          echo '{"accuracy": 0.93}' >/dev/termination-log
