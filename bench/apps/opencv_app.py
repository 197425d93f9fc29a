"""An OpenCV pipeline on OpenCL, up to its first result."""

import sys
import time

import cv2
import numpy as np

if not cv2.ocl.useOpenCL():
    sys.exit("OpenCV found no OpenCL device")

pixels = (np.arange(480 * 640 * 3) * 7 % 251).astype(np.uint8).reshape(480, 640, 3)
image = cv2.cvtColor(cv2.UMat(pixels), cv2.COLOR_BGR2GRAY)
image = cv2.resize(image, (400, 300))
image = cv2.GaussianBlur(image, (7, 7), 1.5)
image = cv2.threshold(image, 120, 255, cv2.THRESH_BINARY)[1]
print("@result", int(image.get().sum()))
print("@done_at", time.monotonic() * 1e3)
