package suites

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/deadzone/deadzone/fakeserver"
)

func TestAProbeThatSaysItHasAnotherPageIsRefused(t *testing.T) {
	for body, paged := range map[string]bool{
		`{"has_more":true}`:                           true,
		`{"next":"http://localhost/orders?page=2"}`:   true,
		`{"links":{"next":"/orders?page=2"}}`:         true,
		`{"next_page_url":"http:\/\/localhost\/a"}`:   true,
		`{"nextPageToken":"Cg0"}`:                     true,
		`{"@odata.nextLink":"orders?$skip=20"}`:       true,
		`{"totalPages":2}`:                            true,
		`{"total_pages": 16}`:                         true,
		`{"has_more":false,"next":null}`:              false,
		`{"next_page_url":null,"nextPageToken":""}`:   false,
		`{"totalPages":1,"orders":[{"next":"pack"}]}`: false,
	} {
		assert.Equal(t, paged, checkWhole(&fakeserver.Reply{Body: []byte(body)}) != nil, body)
	}
}
