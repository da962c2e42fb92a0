name: core
version: 1.0.0
description: The rules that every line shares
