apiVersion: v2
name: shop
description: A small chart with the traits of large ones
version: 1.0.0
