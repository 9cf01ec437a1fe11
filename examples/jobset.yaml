# Two workers fetch a page from the leader by its host name. runtender renames the JobSet for each
# run and rewrites that name, so any number of runs of this file can share a namespace.
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: greet
spec:
  successPolicy:
    operator: All
    targetReplicatedJobs: [workers]
  replicatedJobs:
    - name: leader
      template:
        spec:
          template:
            spec:
              terminationGracePeriodSeconds: 1
              containers:
                - name: main
                  image: busybox:1.36
                  command: [sh, -c, "echo the leader says hello >/tmp/index.html; httpd -f -p 8080 -h /tmp"]
    - name: workers
      replicas: 2
      template:
        spec:
          template:
            spec:
              containers:
                - name: main
                  image: busybox:1.36
                  command: [sh, -c, "until wget -qO- http://greet-leader-0-0.greet:8080 2>/dev/null; do sleep 1; done"]
