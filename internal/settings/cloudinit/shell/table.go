package shell

import (
	"maps"
	"slices"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/limit"
)

// table is a map that never changes, so that the states of two branches share
// it. A nil table is empty.
type table[V comparable] struct{ entries map[string]V }

func (t *table[V]) all() map[string]V {
	if t == nil {
		return nil
	}
	return t.entries
}

func (t *table[V]) get(key string) (V, bool) {
	value, ok := t.all()[key]
	return value, ok
}

func (t *table[V]) keys(b *limit.Budget) []string {
	if !b.Spend(len(t.all()) / 4) {
		return nil
	}
	return slices.Sorted(maps.Keys(t.all()))
}

// changed returns a copy to which change was applied.
func (t *table[V]) changed(b *limit.Budget, change func(map[string]V)) *table[V] {
	if !b.Spend(1 + len(t.all())/16) {
		return t
	}
	entries := maps.Clone(t.all())
	if entries == nil {
		entries = map[string]V{}
	}
	change(entries)
	return &table[V]{entries}
}

func (t *table[V]) with(b *limit.Budget, key string, value V) *table[V] {
	if old, ok := t.get(key); ok && old == value {
		return t
	}
	return t.changed(b, func(entries map[string]V) { entries[key] = value })
}

func (t *table[V]) without(b *limit.Budget, key string) *table[V] {
	return t.changed(b, func(entries map[string]V) { delete(entries, key) })
}

func (t *table[V]) equal(o *table[V]) bool { return t == o || maps.Equal(t.all(), o.all()) }

// join calls merge for each key on which the tables differ. A missing value is the zero value.
func (t *table[V]) join(b *limit.Budget, o *table[V], merge func(x, y V) V) *table[V] {
	if t == o || !b.Spend(len(o.all())/4) {
		return t
	}
	return t.changed(b, func(entries map[string]V) {
		for _, side := range []*table[V]{t, o} {
			for key := range side.all() {
				x, inT := t.get(key)
				if y, inO := o.get(key); x != y || inT != inO {
					entries[key] = merge(x, y)
				}
			}
		}
	})
}
