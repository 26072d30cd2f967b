// The cluster-autoscaler build that hosts this module supplies its own packages
// and the Kubernetes libraries, so they are not required here.
module github.com/hcloudautoscaler/hcloud-autoscaler/intree

go 1.26.0

require github.com/hcloudautoscaler/hcloud-autoscaler v0.0.0

replace github.com/hcloudautoscaler/hcloud-autoscaler => ../
