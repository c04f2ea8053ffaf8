apiVersion: 1
providers:
  - name: oversight
    type: file
    options: { path: /etc/grafana/provisioning/dashboards }
