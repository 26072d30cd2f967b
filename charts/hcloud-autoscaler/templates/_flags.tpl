{{/* The autoscaler's flags that have a value of their own, and then the user's, as a JSON list. */}}
{{- define "hcloud-autoscaler.autoscalerArgs" -}}
{{- $args := list -}}
{{- range $flag, $key := dict "scan-interval" "scanInterval" "scale-down-unneeded-time" "scaleDownUnneededTime" "scale-down-delay-after-add" "scaleDownDelayAfterAdd" -}}
{{- with get $.Values.autoscaler $key -}}
{{- $args = append $args (printf "--%s=%s" $flag .) -}}
{{- end -}}
{{- end -}}
{{- concat $args (.Values.autoscaler.extraArgs | default list) | toJson -}}
{{- end -}}

{{/*
Takes a list of arguments, and returns those that bind the provider too, as a JSON list.
It reads them as the autoscaler does: _ means -, and any flag but a switch may
have its value in the next argument.
*/}}
{{- define "hcloud-autoscaler.sharedArgs" -}}
{{- $switches := list
  "--scale-down-enabled" "--scale-down-unready-enabled"
  "--skip-nodes-with-local-storage" "--skip-nodes-with-system-pods" "--skip-nodes-with-custom-controller-pods" -}}
{{- $others := list
  "--scale-down-unneeded-time" "--scale-down-unready-time" "--scan-interval"
  "--blocking-system-pod-distruption-timeout" "--min-replica-count" "--max-graceful-termination-sec" "--drain-priority-config"
  "--max-nodes-total" "--cores-total" "--memory-total" -}}
{{- $shared := list -}}
{{- $open := "" -}}
{{- range . -}}
{{- $written := regexFind "^[^=]*" . -}}
{{- $flag := replace "_" "-" $written -}}
{{- if $open -}}
{{- $shared = append $shared (printf "%s=%s" $open .) -}}
{{- $open = "" -}}
{{- else if and (has $flag $others) (eq $written .) -}}
{{- $open = $flag -}}
{{- else if has $flag (concat $switches $others) -}}
{{- $shared = append $shared (print $flag (trimPrefix $written .)) -}}
{{- end -}}
{{- end -}}
{{- toJson $shared -}}
{{- end -}}
