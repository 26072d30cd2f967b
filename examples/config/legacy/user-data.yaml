#cloud-config
# A placeholder for the user data that joins your cluster.
runcmd:
  - /opt/join-my-cluster
