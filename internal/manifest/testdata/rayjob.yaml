apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: tune
spec:
  entrypoint: python tune.py
  rayClusterSpec:
    headGroupSpec:
      template:
        spec:
          containers:
          - name: head
            image: ray:1
    workerGroupSpecs:
    - groupName: gpu
      template:
        spec:
          containers:
          - name: worker
            image: ray:1
          - name: shipper
            image: shipper:1
