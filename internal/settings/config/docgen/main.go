// Command docgen writes the JSON Schema and the reference page of the
// configuration into the directory that it is given.
package main

import (
	"errors"
	"log"
	"os"
	"path/filepath"
)

//go:generate go run . ../../../../docs

const (
	schemaFile    = "cluster-config.schema.json"
	referenceFile = "reference.md"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: docgen DIRECTORY")
	}
	if err := generate(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func generate(dir string) error {
	schema, err := schemaJSON()
	if err != nil {
		return err
	}
	write := func(name string, content []byte) error {
		return os.WriteFile(filepath.Join(dir, name), content, 0o644) //nolint:gosec // Public docs.
	}
	return errors.Join(write(schemaFile, schema), write(referenceFile, reference()))
}
