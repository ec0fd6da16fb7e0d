package server

import (
	"cmp"
	"slices"
)

// deletedField is the contested field when a delete meets an edit.
const deletedField = "$deleted"

// entityState is what the merge rule needs to know of an entity.
type entityState struct {
	version        int64
	deletedVersion int64 // the delete that stands, or 0
	// fields must hold those changed since the write's base, and may hold more.
	fields map[string]fieldState
}

type fieldState struct {
	value   string // canonical JSON
	version int64  // the write that last changed it
}

// contradiction is a value that a write would replace without having seen it.
type contradiction struct {
	field  string
	server fieldState
	yours  string
}

// contradictions is the merge rule. A write with none applies whole, and a
// write with any applies nothing.
//
// A version is unseen if it is later than the write's base and not among the
// writer's own. Who made it plays no part: one user may have two devices.
func contradictions(entity entityState, m *mutation) []contradiction {
	if m.base == nil {
		return nil
	}
	unseen := func(version int64) bool { return version > *m.base && !m.own[version] }

	var found []contradiction
	for name, yours := range m.fields {
		if field, ok := entity.fields[name]; ok && unseen(field.version) && field.value != yours {
			found = append(found, contradiction{name, field, yours})
		}
	}
	switch deleted := entity.deletedVersion != 0; {
	case deleted && !m.deletes() && unseen(entity.deletedVersion):
		found = append(found, contradiction{deletedField, fieldState{"true", entity.deletedVersion}, "false"})
	case !deleted && m.deletes():
		// A delete takes every field with it, so any unseen write contradicts it.
		newest := entity.version
		for newest > *m.base && m.own[newest] {
			newest--
		}
		if unseen(newest) {
			found = append(found, contradiction{deletedField, fieldState{"false", newest}, "true"})
		}
	}
	slices.SortStableFunc(found, func(a, b contradiction) int { return cmp.Compare(a.field, b.field) })
	return found
}
