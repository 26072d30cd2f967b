module github.com/hcloudautoscaler/hcloud-autoscaler

go 1.26.0
