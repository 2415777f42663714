package tables

import (
	"math"

	"github.com/apache/iceberg-go"

	"github.com/tidemark/tidemark/internal/fault"
)

// checkUnencrypted keeps plain files out of an encrypted table, and its own
// files from being reported as damaged.
func (t *Table) checkUnencrypted() error {
	const key = "encryption.key-id"
	if t.Properties()[key] == "" {
		return nil
	}
	return fault.Attentionf("table %s has the property %s, and tidemark cannot read or write encrypted tables; use the store's own encryption instead", t.Name, key)
}

// checkTransforms refuses a spec with a transform from a later table spec.
// Its files may be read, but their manifests not written.
func (t *Table) checkTransforms(spec int) error {
	if fields := t.PartitionSpecByID(spec); fields != nil {
		for _, field := range fields.Fields() {
			if _, unknown := field.Transform.(iceberg.UnknownTransform); unknown {
				return fault.Attentionf("table %s has files under the unknown partition transform %s; rewrite them with another engine, under a spec without it",
					t.Name, field.Transform)
			}
		}
	}
	return nil
}

// oneNaN gives every NaN the bits that Java's have, since partitions are equal
// if their values are after that.
func oneNaN(value any) any {
	if v, ok := value.(float32); ok && math.IsNaN(float64(v)) {
		return math.Float32frombits(0x7fc00000)
	}
	if v, ok := value.(float64); ok && math.IsNaN(v) {
		return math.Float64frombits(0x7ff8000000000000)
	}
	return value
}
