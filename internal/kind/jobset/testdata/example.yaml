apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata: {name: train}
spec:
  replicatedJobs:
    - name: leader
      template:
        spec:
          template:
            spec:
              containers: [{name: main, image: "trainer:1"}]
    - name: workers
      replicas: 2
      template:
        spec:
          template:
            spec:
              containers: [{name: main, image: "trainer:1"}]
