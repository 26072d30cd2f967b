package systemd

import (
	"path"
	"slices"
	"strings"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/limit"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/textutil"
)

const maxUnits = 64

// Transaction is the units that one start request pulls in, the requested one first.
type Transaction []*Unit

// NewTransaction loads everything that first requires or wants.
func NewTransaction(files Files, first *Unit, budget *limit.Budget) Transaction {
	tx := Transaction{first}
	for i := 0; i < len(tx); i++ {
		for _, name := range tx[i].dependencies() {
			if budget.Spend(4) && tx.Find(name) == nil && len(tx) < maxUnits {
				tx = append(tx, Load(files, name))
			}
		}
	}
	return tx
}

// Find returns the unit of that name, or nil.
func (tx Transaction) Find(name string) *Unit {
	if i := slices.IndexFunc(tx, func(u *Unit) bool { return u.Name == name }); i >= 0 {
		return tx[i]
	}
	return nil
}

// After lists the units that u is ordered after.
func (tx Transaction) After(u *Unit) []string {
	names := u.List("Unit.After")
	for _, other := range tx {
		if slices.Contains(other.List("Unit.Before"), u.Name) {
			names = append(names, other.Name)
		}
	}
	switch {
	case textutil.OneOf(strings.ToLower(u.Value("Unit.DefaultDependencies")), "no false off 0"):
	case path.Ext(u.Name) == ".target":
		names = append(names, u.dependencies()...)
	case u.written && path.Ext(u.Name) == ".service":
		names = append(names, "sysinit.target")
	}
	return names
}

func (u *Unit) dependencies() []string {
	return u.List("Unit.Requires", "Unit.Wants", "Unit.BindsTo", "Unit.Upholds")
}
