package main

import (
	"encoding/json"
	"errors"
	"log"
	"os"
	"path/filepath"
	"strings"
	"time"
)

var dataDir = os.Getenv("DATA_DIR")

type order struct {
	Amount   int64
	Currency string
}

type renewal struct {
	order
	State  string
	Since  time.Time // when the current key was first used
	Reruns int
}

func load(id string) (r renewal, found bool) {
	data, err := os.ReadFile(filepath.Join(dataDir, id+".json"))
	if errors.Is(err, os.ErrNotExist) {
		return r, false
	}
	check(json.Unmarshal(must(data, err), &r))
	return r, true
}

// save leaves the old file or the new one after a crash, never half of either.
func save(id string, r renewal) {
	file := must(os.Create(filepath.Join(dataDir, id+".new")))
	check(errors.Join(json.NewEncoder(file).Encode(r), file.Sync(), file.Close()))
	check(os.Rename(file.Name(), filepath.Join(dataDir, id+".json")))
	folder := must(os.Open(dataDir))
	check(errors.Join(folder.Sync(), folder.Close()))
}

func storedIDs() (ids []string) {
	for _, entry := range must(os.ReadDir(dataDir)) {
		if id, ok := strings.CutSuffix(entry.Name(), ".json"); ok {
			ids = append(ids, id)
		}
	}
	return ids
}

// A service that cannot keep its records must not go on charging.
func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
