//go:build qat && cgo && linux && amd64

package qat

import (
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"
)

const (
	pf = pciDevices + "/0000:6b:00.0"
	vf = pciDevices + "/0000:6b:00.1"
)

// A layout is a host's files. A device file is accessible if its mode is 0o666.
type layout fstest.MapFS

// server returns a host that is set up rightly, with one virtual function.
func server() layout {
	return layout{}.
		file(pciDevices+"/0000:00:00.0/vendor", "0x8086").file(pciDevices+"/0000:00:00.0/device", "0x09a2").
		file(pf+"/vendor", "0x8086").file(pf+"/device", "0x4940").link(pf+"/driver", "../../drivers/4xxx").
		file(pf+"/qat/state", "up").file(pf+"/qat/cfg_services", "dc").
		file("dev/vfio/vfio", "").memlock("67108864").
		file("proc/self/status", "Name:\tkpress\nCapEff:\t0000000000000000").
		addFunction("0000:6b:00.1", "0x4941", "7")
}

func (l layout) addFunction(address, id, group string) layout {
	dir := pciDevices + "/" + address
	return l.file(dir+"/vendor", "0x8086").file(dir+"/device", id).
		link(dir+"/physfn", "../0000:6b:00.0").link(dir+"/driver", "../../drivers/vfio-pci").
		link(dir+"/iommu_group", "../../../../kernel/iommu_groups/"+group).file("dev/vfio/"+group, "")
}

// withoutIOMMU returns a host that runs VFIO in its no-IOMMU mode.
func withoutIOMMU() layout {
	return server().remove("dev/vfio/7").file("dev/vfio/noiommu-7", "").file(noIOMMUMode, "Y").
		link(vf+"/iommu_group", "../../../../kernel/iommu_groups/7").file("sys/kernel/iommu_groups/7/name", "vfio-noiommu")
}

// outOfTree returns a host that has Intel's driver, and no virtual function.
func outOfTree() layout {
	return server().remove(vf).remove("dev").remove(pf+"/qat").file(pf+"/uio/uio0/name", "").
		file("dev/qat_adf_ctl", "").file("dev/qat_dev_processes", "").file("dev/usdm_drv", "")
}

func (l layout) file(name, content string) layout {
	l[name] = &fstest.MapFile{Data: []byte(content + "\n"), Mode: 0o666}
	return l
}

func (l layout) link(name, target string) layout {
	l[name] = &fstest.MapFile{Data: []byte(target), Mode: fs.ModeSymlink}
	return l
}

func (l layout) forbid(name string) layout {
	l[name].Mode = 0o660
	return l
}

func (l layout) remove(prefix string) layout {
	for name := range l {
		if strings.HasPrefix(name, prefix) {
			delete(l, name)
		}
	}
	return l
}

func (l layout) memlock(soft string) layout {
	return l.file("proc/self/limits", "Max open files            1024    4096       files\nMax locked memory         "+soft+"    unlimited  bytes")
}

func (l layout) host() host {
	return host{fstest.MapFS(l), func(name string) error {
		switch f := l[name]; {
		case f == nil:
			return fs.ErrNotExist
		case f.Mode != 0o666:
			return fs.ErrPermission
		}
		return nil
	}}
}

func TestDetectFinds(t *testing.T) {
	second := func() layout { return server().addFunction("0000:6b:00.2", "0x4941", "8") }
	for name, c := range map[string]struct {
		layout layout
		want   int
	}{
		"server":                  {server(), 1},
		"two functions":           {second(), 2},
		"container with one":      {second().remove("dev/vfio/7"), 1},
		"guest":                   {server().remove(pf).remove(vf + "/physfn"), 1},
		"kernel without settings": {server().remove(pf + "/qat"), 1},
		"mixed services":          {server().file(pf+"/qat/cfg_services", "sym;dc"), 1},
		"chaining service":        {server().file(pf+"/qat/cfg_services", "dcc"), 1},
		"generation 6":            {server().file(pf+"/device", "0x4948").file(vf+"/device", "0x4949"), 1},
		"beside an old card":      {server().addFunction("0000:3d:01.0", "0x37c9", "3"), 1},
		"unlimited memlock":       {server().memlock("unlimited"), 1},
		"just enough memlock":     {server().memlock("37748736"), 1},
		"CAP_IPC_LOCK":            {server().memlock("65536").file("proc/self/status", "CapEff:\t0000000000004000"), 1},
		"no IOMMU":                {withoutIOMMU(), 1},
		"no IOMMU, low memlock":   {withoutIOMMU().memlock("65536"), 1},
		"no IOMMU, unnamed group": {withoutIOMMU().remove("sys/kernel"), 1},
		"out of tree":             {outOfTree().memlock("65536"), 1},
		"out of tree, in a guest": {outOfTree().remove(pf).file(vf+"/vendor", "0x8086").file(vf+"/device", "0x4941").link(vf+"/driver", "../../drivers/4xxxvf"), 1},
		"no proc":                 {server().remove("proc"), 1},
	} {
		if found, err := c.layout.host().detect(); len(found) != c.want {
			t.Errorf("%s: found %v (%v), want %d functions", name, found, err, c.want)
		}
	}
}

func TestDetectExplains(t *testing.T) {
	for name, c := range map[string]struct {
		layout        layout
		cause, remedy string
	}{
		"no sysfs":         {layout{}, "no QAT device", "pass a virtual function"},
		"no device":        {server().remove(pf).remove(vf), "no QAT device", "pass a virtual function"},
		"another vendor":   {server().file(pf+"/vendor", "0x1af4").file(vf+"/vendor", "0x1af4"), "no QAT device", ""},
		"old generation":   {server().file(pf+"/device", "0x37c8").file(vf+"/device", "0x37c9"), "C62x at 0000:6b:00.0: generation 2", "KPRESS_QAT_DETECT=false"},
		"down":             {server().file(pf+"/qat/state", "down"), "is down", "restart the qat service"},
		"crypto only":      {server().file(pf+"/qat/cfg_services", "sym;asym"), "compression service is off (services: sym;asym)", "ServicesEnabled=dc"},
		"decompress only":  {server().file(pf+"/qat/cfg_services", "decomp"), "compression service is off", "ServicesEnabled=dc"},
		"no kernel driver": {server().remove(vf).remove(pf + "/driver").remove(pf + "/qat"), "no kernel driver", "firmware"},
		"no SR-IOV":        {server().remove(vf), "no virtual functions", "SR-IOV"},
		"no IOMMU":         {server().remove(vf + "/iommu_group"), "IOMMU is off", "intel_iommu=on"},
		"unbound":          {server().remove(vf + "/driver"), "not bound to vfio-pci", "qat service"},
		"wrong driver":     {server().link(vf+"/driver", "../../drivers/other"), "not bound to vfio-pci", "qat service"},
		"bare container":   {server().remove("dev"), "/dev/vfio/vfio", "--device"},
		"group not passed": {server().remove("dev/vfio/7"), "/dev/vfio/7", "--device"},
		"not in group":     {server().forbid("dev/vfio/7"), "/dev/vfio/7: permission denied", "qat group"},
		"passed but forbidden": {
			server().remove("dev/vfio/7").addFunction("0000:6b:00.2", "0x4941", "8").forbid("dev/vfio/8"),
			"/dev/vfio/8: permission denied", "qat group",
		},
		"no IOMMU, unbound":       {withoutIOMMU().remove(vf + "/driver").remove(vf + "/iommu_group"), "not bound to vfio-pci", "qat service"},
		"no IOMMU, not passed":    {withoutIOMMU().remove("dev/vfio/noiommu-7"), "/dev/vfio/noiommu-7", "--device"},
		"no IOMMU, forbidden":     {withoutIOMMU().forbid("dev/vfio/noiommu-7"), "/dev/vfio/noiommu-7: permission denied", "qat group"},
		"out of tree, not passed": {outOfTree().remove("dev"), "/dev/qat_adf_ctl", "--device"},
		"out of tree, forbidden":  {outOfTree().forbid("dev/usdm_drv"), "/dev/usdm_drv: permission denied", "qat group"},
		"kernel's control file":   {server().remove(vf).file("dev/qat_adf_ctl", ""), "no virtual functions", "SR-IOV"},
		"low memlock":             {server().memlock("8388608"), "memlock is 8192 KiB", "ulimit -l"},
	} {
		found, err := c.layout.host().detect()
		if err == nil || !strings.Contains(err.Error(), c.cause) || !strings.Contains(err.Error(), c.remedy) {
			t.Errorf("%s: got %v and error %q, want one with %q and %q", name, found, err, c.cause, c.remedy)
		}
	}
}
