package scenarios

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEveryCatalogFileIsNamedAndFiledAfterItsScenario(t *testing.T) {
	catalog := Catalog()
	assert.Len(t, catalog, len(Names()))
	for _, s := range catalog {
		assert.Equal(t, builtInPrefix+string(s.Subject)+"/"+s.Name+".yaml", s.At.File)
		assert.NotEmpty(t, s.About, s.Name)
	}
}
