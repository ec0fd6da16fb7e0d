package config

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/deadzone/deadzone/internal/testinput"
	"github.com/deadzone/deadzone/suites/adapter"
)

func load(t *testing.T, text string) (Config, error) {
	return Load(testinput.File(t, "deadzone.yaml", text))
}

const own = "server:\n  command: serve\n  effects: {get: /orders}\n  "

func TestMistakesAreNamedAndPlaced(t *testing.T) {
	for text, want := range map[string]string{
		"clinet: {command: x}":                                 "client",
		"key: Idempotency-Key":                                 "{header: Idempotency-Key}",
		"key: {header: a, json: b}":                            "only one of",
		"key: {header: 'Idempotency Key'}":                     "header name",
		"key: {path: '(['}":                                    "regexp",
		"key: {natural: true}":                                 "needs the place",
		"key: none\nbatch: {items: a, key: b}":                 "key is none",
		"batch: {key: id}":                                     "batch needs items",
		"statuses: {retry: [409], saved: [409]}":               "listed twice",
		"statuses: {retry: [42]}":                              "between 200 and 599",
		"errors: {retry: [BUSY]}":                              "errors needs json",
		"replies: {rejected: {status: 200}}":                   `would be read as "saved"`,
		"replies: {rejected: {status: 409}, in_flight: {}}":    "under errors",
		"replies: {rejected_item: '{}'}":                       "go together",
		"replies: {in_flight: {body: '{{key}}'}}":              "cannot hold {{key}}",
		"replies: {error: {status: 500}}":                      "takes no status",
		"auth: {token_path: oauth}":                            "begins with /",
		"auth: {token_reply: '{\"token\":\"abc\"}'}":           "needs {{token}}",
		"client: {command: a, page: b}":                        "not both",
		"client: {level: durabel}":                             "durable",
		"client: {timing: {retry_min_ms: 9, retry_max_ms: 1}}": "more than",
		"known_failures: {lost-ack: {}}":                       "no rule",
		"known_failures: {lost-ack: {noloss: why}}":            "no-loss",
		"server: {command: serve}":                             "needs effects",
		"server: {command: a, stand_in: {}}":                   "only one of",
		"server: {stand_in: {status: 303}}":                    "under statuses",
		"server: {stand_in: {body: '{{receipts}}'}}":           "receipt",
		"server: {stand_in: {item: '{}'}}":                     "go together",
		"server: {command: a, effects: {get: '/{{entity}}'}}":  "every write",
		own + "write: {path: /orders, body: '{}'}":             "needs {{tracer}}",
		own + "write: {path: orders, body: '{{tracer}}'}":      "must begin with /",
		own + "write: {path: /, body: '{{tracr}}'}":            "tracer",
		own + "write: {path: /, body: {note: x}}":              "quote it",
	} {
		_, err := load(t, text)
		if assert.ErrorContains(t, err, want, text) {
			assert.Regexp(t, `deadzone\.yaml:\d+`, err.Error())
		}
	}
}

func TestErrorsDoNotRepeatCredentials(t *testing.T) {
	for _, text := range []string{
		own + "users: Bearer sesame",
		own + "users: [Bearer sesame]",
		own + "users: [{Authorization Bearer sesame: x}]",
		own + "users: [{Authorization: 'Bearer sesame}]",
		own + "users:\n    - Authorization: Bearer: sesame",
		"server: {url: 'http://ana:sesame@127.0.0.1', effects: {get: /}}",
		"server: {url: 'http://127.0.0.1?key=sesame', effects: {get: /}}",
		"server: {command: a, effects: {get: 'http://ana:sesame@127.0.0.1/'}}",
	} {
		if _, err := load(t, text); assert.Error(t, err, text) {
			assert.NotContains(t, err.Error(), "sesame")
		}
	}
}

// Only the text is checked here; nothing is dialled.
func TestAServerOffThisMachineNeedsOptingIn(t *testing.T) {
	for url, local := range map[string]bool{
		"http://127.0.0.1:8080": true, "http://LOCALHOST": true, "https://[::1]:8443/api": true,
		"https://api.example": false, "http://localhost.example": false, "http://127.0.0.1.example": false, "http://192.0.2.1": false,
	} {
		for _, setting := range []string{"url: '" + url + "'", "url: 'http://localhost', replica_url: '" + url + "'"} {
			_, err := load(t, "server: {effects: {get: /}, "+setting+"}")
			if local {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, "allow_remote")
			}
			_, err = load(t, "server: {effects: {get: /}, allow_remote: true, "+setting+"}")
			assert.NoError(t, err)
		}
	}
}

func TestDeclaredTimingReplacesTheAdvice(t *testing.T) {
	advice := adapter.Timing{RetryMinMS: 20, RetryMaxMS: 200, TimeoutMS: 500}
	assert.Equal(t, advice, ClientTiming{}.Over(advice))
	assert.Equal(t, adapter.Timing{RetryMinMS: 900, RetryMaxMS: 900, TimeoutMS: 500, PollMS: 7}, ClientTiming{RetryMinMS: new(900), PollMS: 7}.Over(advice))
	assert.Equal(t, adapter.Timing{TimeoutMS: 500}, ClientTiming{RetryMaxMS: new(0)}.Over(advice))
}

func TestEveryConfigInTheManualLoads(t *testing.T) {
	for _, text := range manualsConfigs(t) {
		_, err := load(t, text)
		assert.NoError(t, err, text)
	}
}
