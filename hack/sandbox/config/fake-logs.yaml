# Every container on a fake node has this one log.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: ClusterLogs
metadata:
  name: fake
spec:
  logs:
    - logsFile: "@STATE@/fake.log"
