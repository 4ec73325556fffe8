"""Runs chat templates for the engine. src/chat/renderer.h describes what it asks for."""
