package config

import "github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"

// checkReserved catches a forgotten or mistaken unit, which would make a
// template node useless or leave it as large as before.
func checkReserved(report reporter, pool model.Pool) {
	cpu, memory := pool.Reserved.Cpu(), pool.Reserved.Memory()
	if !memory.IsZero() && memory.CmpInt64(1<<20) < 0 {
		report.warnf(model.ConfigInvalid, "reserved.memory: %s is less than 1Mi; a number alone means bytes, and m thousandths of one", memory)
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
