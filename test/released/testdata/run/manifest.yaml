apiVersion: batch/v1
kind: Job
metadata: {name: train}
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: busybox:1.36
          command: [sh, -c, "echo last words; printf 0.93 >/dev/termination-log; exit 3"]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
