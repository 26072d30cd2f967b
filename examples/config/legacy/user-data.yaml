#cloud-config
# Stands for the user data that joins your cluster.
runcmd:
  - /opt/join-my-cluster
