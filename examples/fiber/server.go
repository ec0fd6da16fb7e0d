// An order service behind Fiber's idempotency middleware, with its default configuration.
package main

import (
	"crypto/rand"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/gofiber/fiber/v3"
	"github.com/gofiber/fiber/v3/middleware/idempotency"
)

func main() {
	ledger, err := os.OpenFile(filepath.Join(os.Getenv("DEADZONE_DIR"), "ledger"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		log.Fatal(err)
	}
	create := func(c fiber.Ctx) error {
		id := rand.Text()
		if _, err := fmt.Fprintf(ledger, "%s %s %s\n", c.Path(), id, c.Body()); err != nil {
			return err
		}
		c.Location(c.Path() + "/" + id)
		return c.Status(fiber.StatusCreated).JSON(fiber.Map{"id": id})
	}

	app := fiber.New()
	app.Use(idempotency.New())
	app.Post("/orders", create)
	app.Post("/refunds", create)
	app.Get("/ledger", func(c fiber.Ctx) error {
		text, err := os.ReadFile(ledger.Name())
		if err != nil {
			return err
		}
		return c.Send(text)
	})
	log.Fatal(app.Listen("127.0.0.1:"+os.Getenv("PORT"), fiber.ListenConfig{DisableStartupMessage: true}))
}
