"""The world of families: relations, rules, family trees and an exact solver."""
