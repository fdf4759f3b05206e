apiVersion: v2
name: nodewell
description: A CI runner fleet that knows its hardware
type: application
version: 0.2.0
appVersion: 0.2.0
