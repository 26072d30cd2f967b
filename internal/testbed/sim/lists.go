package sim

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	defaultPageSize = 25
	maxPageSize     = 50
)

// resource is what every listed thing has, and what lists filter and sort by.
type resource struct {
	ID      int64             `json:"id"`
	Name    string            `json:"name"`
	Labels  map[string]string `json:"labels"`
	Created time.Time         `json:"created"`
}

func (r *resource) base() *resource { return r }

type listable interface{ base() *resource }

func byID[T listable](items []T, id int64) (found T, ok bool) {
	if i := slices.IndexFunc(items, func(item T) bool { return item.base().ID == id }); i >= 0 {
		return items[i], true
	}
	return found, false
}

// byRef finds an item by its name or by its id in digits.
func byRef[T listable](items []T, ref string) (found T, ok bool) {
	if i := slices.IndexFunc(items, func(item T) bool { return item.base().Name == ref }); i >= 0 {
		return items[i], true
	}
	id, _ := strconv.ParseInt(ref, 10, 64)
	return byID(items, id)
}

func get[T listable](req *call, key string, items []T, render func(T) []byte) reply {
	item, ok := byID(items, req.ID)
	if !ok {
		return notFound(key).reply()
	}
	return one(key, render(item))
}

func list[T listable](req *call, key string, items []T, render func(T) []byte) reply {
	items, refusal := choose(req.query, items)
	if refusal != nil {
		return refusal.reply()
	}
	return paginate(req, key, items, func(page []T) []byte { return encodeAll(page, render) })
}

// choose applies the name, label_selector and sort parameters to a copy of items.
func choose[T listable](query url.Values, items []T) ([]T, *Refusal) {
	labels, refusal := parseSelector(query.Get("label_selector"))
	if refusal != nil {
		return nil, refusal
	}
	name := query.Get("name")
	items = filter(items, func(item T) bool {
		r := item.base()
		return (name == "" || r.Name == name) && labels.matches(r.Labels)
	})
	return items, sortBy(query, items, map[string]func(a, b T) int{
		"id":      func(a, b T) int { return cmp.Compare(a.base().ID, b.base().ID) },
		"name":    func(a, b T) int { return cmp.Compare(a.base().Name, b.base().Name) },
		"created": func(a, b T) int { return a.base().Created.Compare(b.base().Created) },
	})
}

func filter[T any](items []T, keep func(T) bool) (kept []T) {
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// allows reports whether a repeatable parameter is absent or has the value.
func allows(query url.Values, key, value string) bool {
	return len(query[key]) == 0 || slices.Contains(query[key], value)
}

func sortBy[T any](query url.Values, items []T, fields map[string]func(a, b T) int) *Refusal {
	// Stable sorts from the last key to the first leave the first in charge.
	for _, key := range slices.Backward(query["sort"]) {
		field, direction, _ := strings.Cut(key, ":")
		compare, ok := fields[field]
		switch {
		case !ok || direction != "" && direction != "asc" && direction != "desc":
			return invalidField("sort", "unknown sort order")
		case direction == "desc":
			slices.SortStableFunc(items, func(a, b T) int { return compare(b, a) })
		default:
			slices.SortStableFunc(items, compare)
		}
	}
	return nil
}

type pagination struct {
	Page     int  `json:"page"`
	PerPage  int  `json:"per_page"`
	Previous *int `json:"previous_page"`
	Next     *int `json:"next_page"`
	Last     int  `json:"last_page"`
	Total    int  `json:"total_entries"`
}

func paginate[T any](req *call, key string, items []T, render func(page []T) []byte) reply {
	p := pagination{Page: 1, PerPage: defaultPageSize, Total: len(items)}
	for name, value := range map[string]*int{"page": &p.Page, "per_page": &p.PerPage} {
		if text := req.query.Get(name); text != "" {
			n, err := strconv.ParseInt(text, 10, 32)
			if err != nil || n < 1 {
				return invalidField(name, "must be a positive number").reply()
			}
			*value = int(n)
		}
	}
	p.PerPage = min(p.PerPage, maxPageSize)
	p.Last = max(1, (p.Total+p.PerPage-1)/p.PerPage)
	if p.Page > 1 {
		p.Previous = new(p.Page - 1)
	}
	if p.Page < p.Last {
		p.Next = new(p.Page + 1)
	}
	page := render(items[min(p.Total, (p.Page-1)*p.PerPage):min(p.Total, p.Page*p.PerPage)])
	meta := object(nil).with("pagination", encode(p))
	return object(nil).with("meta", meta).with(key, page).reply(http.StatusOK)
}
