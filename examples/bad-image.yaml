# A Job that can never start, because no registry has its image. Kubernetes would try for ever;
# the run fails as ImagePullFailed once the grace is over, and the Job is deleted.
#
#   runtender run examples/bad-image.yaml --grace ImagePullFailed=10s
apiVersion: batch/v1
kind: Job
metadata:
  name: bad-image
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: main
        image: registry.invalid/train:1.0
