package podview

import (
	"container/list"
	"iter"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// maxKinds bounds the work of judging the waiting pods, however many there are.
const maxKinds = 100

// Kind is the waiting pods that have the same needs.
type Kind struct {
	*Needs
	// PlacedAt is when one of them last got a node.
	PlacedAt time.Time
	// pods holds each *Waiting, oldest first.
	pods  list.List
	place *list.Element
}

// Count is how many wait.
func (k *Kind) Count() int { return k.pods.Len() }

// Oldest is the pod that has waited longest.
func (k *Kind) Oldest() *Waiting { return k.pods.Front().Value.(*Waiting) }

// Newest is the pod that came last.
func (k *Kind) Newest() *Waiting { return k.pods.Back().Value.(*Waiting) }

// demand holds the pods that cannot be scheduled.
type demand struct {
	waiting map[types.UID]*list.Element
	kinds   map[uint64]*Kind
	// order holds each *Kind, oldest first.
	order    list.List
	arrivals int
}

func (d *demand) arrive(pod *Waiting, now time.Time) {
	kind := d.kinds[pod.Needs.Hash]
	if kind == nil {
		kind = &Kind{Needs: pod.Needs}
		kind.place = d.order.PushBack(kind)
		d.kinds[kind.Hash] = kind
	}
	d.arrivals++
	pod.Needs, pod.Since, pod.Number = kind.Needs, now, d.arrivals
	d.waiting[pod.UID] = kind.pods.PushBack(pod)
}

// leave takes a pod out, if it waits. placedAt is zero unless it has got a node.
func (d *demand) leave(uid types.UID, placedAt time.Time) {
	element := d.waiting[uid]
	if element == nil {
		return
	}
	delete(d.waiting, uid)
	kind := d.kinds[element.Value.(*Waiting).Needs.Hash]
	kind.pods.Remove(element)
	if !placedAt.IsZero() {
		kind.PlacedAt = placedAt
	}
	if kind.Count() == 0 {
		d.order.Remove(kind.place)
		delete(d.kinds, kind.Hash)
	}
}

// Waiting counts the pods that cannot be scheduled.
func (d *demand) Waiting() int { return len(d.waiting) }

// Arrivals is the number of the latest pod that began to wait.
func (d *demand) Arrivals() int { return d.arrivals }

// Kind returns the waiting pods with those needs, or nil.
func (d *demand) Kind(hash uint64) *Kind { return d.kinds[hash] }

// Kinds yields the oldest kinds of waiting pods.
func (d *demand) Kinds() iter.Seq[*Kind] {
	return func(yield func(*Kind) bool) {
		element := d.order.Front()
		for range min(maxKinds, d.order.Len()) {
			if !yield(element.Value.(*Kind)) {
				return
			}
			element = element.Next()
		}
	}
}

// HasMoreKinds reports whether Kinds leaves some out.
func (d *demand) HasMoreKinds() bool { return d.order.Len() > maxKinds }

// AllWaiting returns every waiting pod. None of them changes any more.
func (d *demand) AllWaiting() []*Waiting {
	all := make([]*Waiting, 0, len(d.waiting))
	for kind := d.order.Front(); kind != nil; kind = kind.Next() {
		for pod := kind.Value.(*Kind).pods.Front(); pod != nil; pod = pod.Next() {
			all = append(all, pod.Value.(*Waiting))
		}
	}
	return all
}
