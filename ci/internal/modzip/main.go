// Modzip writes the module zip of a git tag to standard output, by the rules of
// a module proxy. It is a module apart, to keep x/mod from kpress's users.
//
//	modzip MODULE VERSION REPOSITORY
package main

import (
	"log"
	"os"

	"golang.org/x/mod/module"
	"golang.org/x/mod/zip"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 4 {
		log.Fatal("usage: modzip MODULE VERSION REPOSITORY")
	}
	m := module.Version{Path: os.Args[1], Version: os.Args[2]}
	if err := zip.CreateFromVCS(os.Stdout, m, os.Args[3], m.Version, ""); err != nil {
		log.Fatal(err)
	}
}
