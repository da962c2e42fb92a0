package main

type loadCommands struct{}
