apiVersion: ray.io/v1
kind: RayJob
metadata: {name: train}
spec:
  entrypoint: python train.py
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    headGroupSpec:
      template:
        spec:
          containers: [{name: main, image: "trainer:1"}]
    workerGroupSpecs:
      - groupName: gpu
        template:
          spec:
            containers: [{name: main, image: "trainer:1"}]
