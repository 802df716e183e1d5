"""Taught models: finding bouts of a few coded classes in long recordings of joints."""
