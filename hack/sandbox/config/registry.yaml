version: 0.1
http: {addr: "@MAIN_IP@:@PORT@", secret: sandbox}
storage: {filesystem: {rootdirectory: "@STATE@/nodes/sandbox/registry"}}
