# A RayJob with one head and one worker, which adds up squares on the worker. It needs the KubeRay
# operator. The Ray cluster is removed when the job ends, however it ends.
#
#   runtender run examples/rayjob.yaml
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: squares
spec:
  entrypoint: >-
    python -c "import ray;
    square = ray.remote(lambda n: n * n);
    print('the sum is', sum(ray.get([square.remote(n) for n in range(10)])))"
  rayClusterSpec:
    rayVersion: "2.54.0"
    headGroupSpec:
      rayStartParams: {num-cpus: "0", object-store-memory: "100000000", disable-usage-stats: "true"}
      template:
        spec:
          containers:
          - name: head
            image: rayproject/ray:2.54.0
    workerGroupSpecs:
    - groupName: small
      replicas: 1
      rayStartParams: {num-cpus: "1", object-store-memory: "100000000"}
      template:
        spec:
          containers:
          - name: worker
            image: rayproject/ray:2.54.0
