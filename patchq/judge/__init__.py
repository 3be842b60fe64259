"""Gives each patch its verdict on another base: did it land, does it stand, and does it merge?"""
