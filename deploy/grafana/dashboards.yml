apiVersion: 1
providers:
  - {name: datacall, type: file, options: {path: /dashboards}}
