# A Job that says hello and succeeds. Nothing of it is left afterwards.
#
#   runtender run examples/hello.yaml
apiVersion: batch/v1
kind: Job
metadata:
  name: hello
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: main
        image: busybox:1.36
        command: [sh, -c, 'echo "hello from $RUNTENDER_WORKLOAD"']
