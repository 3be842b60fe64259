"""Three-way merges of trees and texts, with renames and conflict markers. A conflict is a value."""
