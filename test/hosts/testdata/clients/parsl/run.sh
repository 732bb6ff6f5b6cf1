exec python run.py
