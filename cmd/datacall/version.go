package main

import (
	"github.com/datacall/datacall/sqlexec/hds"
	"github.com/datacall/datacall/worker"
)

type versionCommand struct{}

func (*versionCommand) Run(a *app) error {
	type versions struct {
		Version string `json:"version"`
		HDS     string `json:"hds"`
	}
	return present(a, versions{worker.Version(), hds.Version}, func(v versions) { say("datacall %s (HDS %s)", v.Version, v.HDS) })
}
