# Stands in for the operator's own wait for the master, as busybox's nslookup does not use the search domains.
- name: init-pytorch
  image: "{{.InitContainerImage}}"
  command: [sh, -c, "for _ in $(seq {{.MaxTries}}); do ping -c 1 {{.MasterAddr}} >/dev/null 2>&1 && exit; echo waiting for master; sleep 2; done; exit 1"]
