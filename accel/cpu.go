package accel

import (
	"runtime"

	"github.com/klauspost/cpuid/v2"
)

// A CPU describes a processor as far as the choice of a provider depends on it.
type CPU struct {
	Name string
	// Vector is the widest instruction set that ISA-L's dispatcher will use:
	// "AVX-512", "AVX2", "AVX", "SSE4.2" or "NEON". It is empty where ISA-L
	// would run plain C, which is no faster than Go.
	Vector string
	// FastCRC reports instructions that speed up gzip's checksum.
	FastCRC bool
}

// HostCPU describes the processor that the program runs on.
func HostCPU() CPU { return describeCPU(runtime.GOARCH, cpuid.CPU.BrandName, cpuid.CPU.Supports) }

func describeCPU(arch, name string, supports func(...cpuid.FeatureID) bool) CPU {
	cpu := CPU{Name: name}
	switch arch {
	case "amd64":
		cpu.FastCRC = supports(cpuid.CLMUL)
		switch {
		case supports(cpuid.AVX512F, cpuid.AVX512VL, cpuid.AVX512BW, cpuid.AVX512CD, cpuid.AVX512DQ):
			cpu.Vector = "AVX-512"
		case supports(cpuid.AVX2):
			cpu.Vector = "AVX2"
		case supports(cpuid.AVX):
			cpu.Vector = "AVX"
		case supports(cpuid.SSE42):
			cpu.Vector = "SSE4.2"
		}
	case "arm64":
		cpu.FastCRC = supports(cpuid.CRC32)
		if supports(cpuid.ASIMD) {
			cpu.Vector = "NEON"
		}
	}
	return cpu
}
