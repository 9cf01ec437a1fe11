apiVersion: v1
kind: Node
metadata:
  name: fake-@INDEX@
  labels: {sandbox/fake: "true"}
spec:
  taints: [{key: sandbox/fake, effect: NoSchedule}]
status:
  capacity: {cpu: "10000", memory: 100Ti, pods: "5000"}
  allocatable: {cpu: "10000", memory: 100Ti, pods: "5000"}
