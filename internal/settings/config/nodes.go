package config

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/spelling"
)

// poolShape is what a --nodes value says, or a nodeConfigs entry in its place.
type poolShape struct {
	name             string
	minSize, maxSize int
	offering         model.Offering
	// origin names the flag or entry for messages.
	origin   string
	fromFlag bool
}

func (l *loader) readNodes() []poolShape {
	var shapes []poolShape
	for _, value := range l.src.Nodes {
		shape, err := parseNodes(value)
		if err != nil {
			l.about("").errorf(model.NodesInvalid, "--nodes %q: %v; want min:max:type:location:name, such as 0:5:cx33:fsn1:workers", value, err)
			// Its entry is neither unused nor a pool of its own.
			l.malformed = append(l.malformed, strings.TrimSpace(value[strings.LastIndex(value, ":")+1:]))
			continue
		}
		report := l.about(shape.name)
		if shape.minSize < 0 || shape.maxSize < 0 {
			report.warnf(model.NodesInvalid, "%s: a negative size counts as 0", shape.origin)
			shape.minSize, shape.maxSize = max(shape.minSize, 0), max(shape.maxSize, 0)
		}
		if i := slices.IndexFunc(shapes, func(s poolShape) bool { return s.name == shape.name }); i >= 0 {
			report.warnf(model.NodesInvalid, "%s replaces %s, which has the same name; for a second type or location, use fallbacks or another name", shape.origin, shapes[i].origin)
			shapes = slices.Delete(shapes, i, i+1)
		}
		shapes = append(shapes, shape)
	}
	return shapes
}

func parseNodes(value string) (poolShape, error) {
	fields := strings.SplitN(value, ":", 5)
	if len(fields) < 5 {
		return poolShape{}, fmt.Errorf("it has %d of 5 fields", len(fields))
	}
	var sizes [2]int
	var faults []string
	for i, what := range []string{"minimum", "maximum", "server type", "location", "name"} {
		fields[i] = strings.TrimSpace(fields[i])
		switch {
		case fields[i] == "":
			faults = append(faults, "the "+what+" is empty")
		case i < len(sizes):
			n, err := strconv.Atoi(fields[i])
			if err != nil {
				faults = append(faults, "the "+what+" "+spelling.Quote(fields[i])+" is not a whole number")
			}
			// The wire format has 32 bits, and so many means no limit anyway.
			sizes[i] = min(n, math.MaxInt32)
		case what != "name" && len(spelling.Names(fields[i])) > 1:
			faults = append(faults, "the "+what+" is a list, which only serverTypes and locations in the config can be")
		}
	}
	if len(faults) > 0 {
		return poolShape{}, errors.New(strings.Join(faults, ", "))
	}
	return poolShape{fields[4], sizes[0], sizes[1], newOffering(fields[2], fields[3]), fmt.Sprintf("--nodes %q", value), true}, nil
}
