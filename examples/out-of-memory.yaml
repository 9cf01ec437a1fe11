# A Job that needs more memory than it asks for. It fails as OOMKilled, or with these flags,
# succeeds on a second attempt whose limit is 128Mi.
#
#   runtender run examples/out-of-memory.yaml --retries 1 --retry-backoff 2s --memory-factor 4
apiVersion: batch/v1
kind: Job
metadata:
  name: out-of-memory
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: main
        image: busybox:1.36
        command: [dd, if=/dev/zero, of=/dev/null, bs=64M, count=1]
        resources:
          limits: {memory: 32Mi}
