// Connects deadzone to a client, with one line of JSON each way. Put your own client in place of Outbox.
package main

import (
	"encoding/json"
	"errors"
	"io"
	"log"
	"os"
)

type request struct {
	Config
	Seq                     int
	Op, Write, Entity, Type string
	Payload                 json.RawMessage
}

func main() {
	var outbox *Outbox
	in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for {
		var req request
		err := in.Decode(&req)
		if errors.Is(err, io.EOF) {
			return
		}
		check(err)
		reply := map[string]any{"re": req.Seq}
		switch req.Op {
		case "start":
			outbox, err = Open(req.Config)
			reply["name"], reply["can"] = "starter outbox", []string{"auth", "network"}
		case "write": // Answer at the moment the user would be told that the write is accepted.
			err = outbox.Append(req.Write, map[string]any{"entity": req.Entity, "type": req.Type, "payload": req.Payload})
		case "status":
			reply["pending"], reply["attention"] = outbox.Labels()
		case "network":
			outbox.SetOnline(req.Online)
		}
		if err != nil {
			reply["error"] = err.Error()
		}
		check(out.Encode(reply))
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
