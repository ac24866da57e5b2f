// Package adopting tests the recipes of docs/adopting.md that need other modules.
package adopting
