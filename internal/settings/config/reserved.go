package config

import "github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"

// checkReserved catches a forgotten or mistaken unit, which would make a
// template node useless or leave it as large as before.
func checkReserved(report reporter, pool model.Pool) {
	cpu, memory := pool.Reserved.Cpu(), pool.Reserved.Memory()
	if !memory.IsZero() && memory.CmpInt64(1<<20) < 0 {
		report.warnf(model.ConfigInvalid, "reserved.memory: %s is less than 1Mi; a number alone means bytes and m means thousandths of a byte, so write a unit such as Mi", memory)
	}
	for _, offering := range pool.Offerings {
		size, known := typeSizes[offering.ServerType]
		if known && (cpu.CmpInt64(int64(size.cores)) >= 0 || memory.CmpInt64(int64(size.memoryGB)<<30) >= 0) {
			report.warnf(model.ConfigInvalid, "reserved: cpu %s and memory %s leave no room for pods on %s, which has %d cores and %d GB",
				cpu, memory, offering.ServerType, size.cores, size.memoryGB)
			return
		}
	}
}

type typeSize struct{ cores, memoryGB int }

// typeSizes serves only warnings, so a type that is missing here stops nothing.
var typeSizes = map[string]typeSize{
	"cx23": {2, 4}, "cx33": {4, 8}, "cx43": {8, 16}, "cx53": {16, 32},
	"cax11": {2, 4}, "cax21": {4, 8}, "cax31": {8, 16}, "cax41": {16, 32},
	"cpx02": {1, 1}, "cpx12": {1, 2}, "cpx22": {2, 4}, "cpx32": {4, 8}, "cpx42": {8, 16}, "cpx52": {12, 24}, "cpx62": {16, 32},
	"cpx11": {2, 2}, "cpx21": {3, 4}, "cpx31": {4, 8}, "cpx41": {8, 16}, "cpx51": {16, 32},
	"ccx13": {2, 8}, "ccx23": {4, 16}, "ccx33": {8, 32}, "ccx43": {16, 64}, "ccx53": {32, 128}, "ccx63": {48, 192},
}
